"""Ground truth over time: tables of numbers, classes, or folders of pictures."""

from csiray import storage
from csiray.config.labels import LabelsConfig
from csiray.datasets.labels.classes import class_numbers, distinct_classes
from csiray.datasets.labels.pictures import load_pictures, read_picture_labels
from csiray.datasets.labels.rows import read_table_labels
from csiray.datasets.labels.timeline import Labels, unify_classes

__all__ = ["Labels", "class_numbers", "distinct_classes", "load_pictures", "read_labels", "unify_classes"]


def read_labels(path: str, config: LabelsConfig) -> Labels:
    """The labels in a table or a folder of pictures, in order of time and with `offset_s` applied."""
    is_folder = storage.exists(path) and not storage.info(path).is_file
    return (read_picture_labels if is_folder or config.pictures else read_table_labels)(path, config)
