extends: [office_methods, office_quick]
seeds: [0, 1, 2]
label_ratios: [0.02, 0.1, 1.0]
sweep: {trials: 3}
evaluation: {max_subsets: 16}
