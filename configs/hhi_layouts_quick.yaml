extends: [hhi_layouts, hhi_quick]
