import pytest
import yaml

from csiray.config import dump_config, load_config, shipped_configs
from csiray.config.dotted import nest
from csiray.config.params import Params
from csiray.errors import InputError
from csiray.runs.variants import list_variants

MINIMAL = "data:\n  root: here\n  captures: a.csv\n  labels: {path: b.csv}\n"
SIZES = {"width", "encoder_width", "epochs", "batch_size", "trees"}


def write(tmp_path, text, name="config.yaml", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_load_and_survive_being_saved(name, tmp_path):
    config = load_config(name)
    assert list_variants(config)
    assert load_config(write(tmp_path, dump_config(config))) == config


@pytest.mark.parametrize("name", ["office", "factory", "hhi", "ut_har", "ntu_har"])
def test_quick_variants_change_only_sizes(name):
    full, quick = load_config(name), load_config(f"{name}_quick")
    assert (quick.protocol, quick.methods) == ("paper", full.methods)
    assert {key.split(".")[1] for key in quick.params if quick.params[key] != full.params.get(key)} <= SIZES


def test_a_shared_ancestor_does_not_undo_an_earlier_parent():
    config = load_config("office_methods_quick")
    assert len(config.methods) == 15
    assert config.data.simulate.seconds == load_config("office_quick").data.simulate.seconds


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.window.widht_s=1", "Did you mean 'width_s'"),
        ("seed=[1]", "Did you mean 'seeds'"),
        ("params.train.learning_rte=1", "Did you mean 'learning_rate'"),
        ("params.train.epochs=0", "greater than 0"),
        ("data.window.width_s=0,5", "valid number"),
        ("seeds=[1,1]", "none twice"),
        ("label_ratios=[10]", "less than or equal to 1"),
        ("space.train.learning_rate={low: 1, high: 0.1}", "low <= high"),
        ("space.data.clock=[host]", "cannot search `data`"),
        ("data.stations={'door, left': a}", "has a comma"),
        ("sweep", "KEY=VALUE"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, override, message):
    with pytest.raises(InputError, match=message):
        load_config(write(tmp_path, MINIMAL), [override])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL + "seeds: [0]\nseeds: [1]\n", "'seeds' is set twice"),
        (MINIMAL.replace("  root", "\troot"), "Indent with spaces"),
        (MINIMAL.replace("a.csv", "{place}/a.csv"), "quote a value"),
        ("", "a YAML mapping"),
        ("extends: config.yaml", "extends itself"),
        ("extends: ofice", "Did you mean 'office'"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_config(write(tmp_path, text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same(tmp_path, encoding):
    saved = write(tmp_path, MINIMAL.replace("\n", "\r\n"), "windows.yaml", encoding)
    assert load_config(saved) == load_config(write(tmp_path, MINIMAL))


def test_letter_case_matters_only_in_the_users_own_names(tmp_path):
    text = MINIMAL + "  clock: host\n  window: {features: [phase]}\nprotocol: paper\nparams: {head: {kind: mlp}}\n"
    shouted = text.upper().replace("HERE", "here").replace("A.CSV", "a.csv").replace("B.CSV", "b.csv")
    clean, typed = (load_config(write(tmp_path, one), ["data.window.width_s=2"]) for one in (text, shouted))
    assert (typed.data, typed.protocol) == (clean.data, clean.protocol)
    assert Params(**nest(typed.params)) == Params(**nest(clean.params)) != Params()
    assert load_config(write(tmp_path, MINIMAL.replace("here", "Here"))).data.root.endswith("/Here")


def test_scalars_mean_what_people_type(tmp_path):
    text = MINIMAL + "  stations: {no: 11:22:33:44:55:06, 2: 010}\nparams: {train.learning_rate: 1e-3}\n"
    config = load_config(write(tmp_path, text))
    assert config.data.stations == {"no": "11:22:33:44:55:06", "2": "010"}
    assert config.params == {"train.learning_rate": 0.001}


def test_an_override_replaces_a_parameter_however_it_was_spelled():
    values = yaml.safe_load(MINIMAL) | {"params": {"train.epochs": 3, "head": {"trees": 5}}}
    config = load_config(values, ["params.train.epochs=7", "data.captures={run}/x.csv"])
    assert config.params == {"train.epochs": 7, "head.trees": 5}
    assert config.data.captures == "{run}/x.csv"


def test_the_root_is_by_default_the_folder_of_the_config_that_has_the_data(tmp_path):
    (tmp_path / "lab").mkdir()
    write(tmp_path, MINIMAL.replace("  root: here\n", ""), "lab/config.yaml")
    assert load_config(write(tmp_path, "extends: lab/config.yaml")).data.root == str(tmp_path / "lab")
    assert load_config(write(tmp_path, "extends: office")).data.root is None
