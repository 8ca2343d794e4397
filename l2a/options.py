"""Layering a preset, a file, flags and single settings into one `Config`."""

import difflib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypedDict, Unpack, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from l2a.config import Config
from l2a.data.locations import locate
from l2a.data.records import Origin
from l2a.data.tables import Data
from l2a.errors import L2AError, listing
from l2a.plugins import name_of

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The keywords that `distill`, `augment` and the environment share. None leaves one unset."""

    preset: str | None
    config: Config | Mapping[str, Any] | StrPath | None
    settings: Mapping[str, Any] | None
    validation: Data | None
    test: Data | None
    unlabeled: Data | None
    source: Data | None
    text_column: str | Sequence[str] | None
    pair_column: str | None
    label_column: str | None
    task: str | None
    teacher: StrPath | None
    student: StrPath | None
    generator: Any
    protect: str | Sequence[str] | None
    protect_patterns: str | Sequence[str] | None
    selector: Any
    reward: Any
    seed: int | None


@dataclass(frozen=True)
class Job:
    """A configuration, with what it can only name: the inputs and ready plug-in objects."""

    config: Config
    inputs: dict[Origin, Data]
    objects: dict[str, Any]
    #: The settings that the user gave, rather than a preset or a default.
    chosen: frozenset[str] = frozenset()

    def plugin(self, name: str) -> Any:
        """The object that was passed under this name, or else the name itself."""
        return self.objects.get(name, name)

    def varied(self, **options: Unpack[Options]) -> Job:
        """The same inputs under further options. Both share the objects, so no names clash."""
        job = make_job(None, self.config.model_dump(), objects=self.objects, **options)
        return Job(job.config, self.inputs, self.objects, self.chosen | job.chosen)


_SETTING_OF = {
    "pair_column": "data.pair_column",
    "label_column": "data.label_column",
    "task": "task",
    "teacher": "teacher.model",
    "student": "student.model",
    "seed": "seed",
}


def make_job(
    train: Data | None,
    *bases: Mapping[str, Any],
    objects: dict[str, Any] | None = None,
    **options: Unpack[Options],
) -> Job:
    """Resolve the options. Later ones win: bases, preset, config, keywords, settings."""
    given: dict[str, Any] = {k: v for k, v in {"train": train, **options}.items() if v is not None}
    if unknown := given.keys() - {"train", *Options.__annotations__}:
        raise L2AError(
            f"Unknown argument {listing(sorted(unknown))}. Pass a setting as"
            " settings={'student.steps': 100}."
        )
    objects = {} if objects is None else objects
    flags = {_SETTING_OF[key]: _plain(given[key]) for key in given.keys() & _SETTING_OF.keys()}
    if "text_column" in given:
        flags["data.text_columns"] = as_list(given["text_column"])
    if "generator" in given:
        flags["generation.generators"] = [_enrol(g, objects) for g in as_list(given["generator"])]
    for key in given.keys() & {"selector", "reward"}:
        flags[f"selection.{key}"] = _enrol(given[key], objects)
    for origin in given.keys() & set(get_args(Origin)):
        is_path = isinstance(given[origin], str | os.PathLike)
        flags[f"data.{origin}"] = locate(given[origin]).recorded() if is_path else None
    for key in given.keys() & {"protect", "protect_patterns"}:
        flags[f"generation.{key}"] = as_list(given[key])
    own = merged([read_settings(given.get("config", {})), flags, given.get("settings", {})])
    config = _validate(merged([*bases, preset_settings(given.get("preset", "default"), own), own]))
    inputs = {
        origin: getattr(config.data, origin) or given.get(origin) for origin in get_args(Origin)
    }
    present = {origin: data for origin, data in inputs.items() if data is not None}
    return Job(config, present, objects, frozenset(own))


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    """Turn `key=value` into settings. Lists, maps and null are written as in YAML."""
    settings = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise L2AError(f"Expected key=value after --set, found {assignment!r}.")
        structured = value.startswith(("[", "{")) or value == "null"
        settings[key] = _parse_yaml(value, f"--set {key}") if structured else value
    return settings


def all_settings(section: BaseModel, prefix: str = "") -> Iterator[tuple[str, Any, FieldInfo]]:
    """Each setting's dotted name, value and field."""
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, BaseModel):
            yield from all_settings(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value, field


def merged(layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The layers' settings by dotted name. Later ones win."""
    return {name: value for layer in layers for name, value in _flatten(layer, default_settings())}


@cache
def default_settings() -> dict[str, Any]:
    return {name: value for name, value, _ in all_settings(Config())}


def _validate(settings: Mapping[str, Any]) -> Config:
    nested: dict[str, Any] = {}
    for name, value in {**default_settings(), **settings}.items():
        section, _, key = name.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[key] = value
    return validated(Config, nested)


def validated[Model: BaseModel](model: type[Model], content: Mapping[str, Any]) -> Model:
    """The content as a pydantic model, or an error that names its first bad setting."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        found = "" if isinstance(first["input"], dict) else f", found {first['input']!r}"
        raise L2AError(f"Bad setting {name or 'file'}: {first['msg']}{found}.") from None


def _flatten(
    layer: Mapping[str, Any], known: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    for key, value in layer.items():
        name = f"{prefix}{key}"
        within = [other for other in known if other.startswith(f"{name}.")]
        if name in known:
            yield name, _plain(value)
        elif within and isinstance(value, Mapping | None):
            yield from _flatten(value or {}, known, f"{name}.")
        else:
            close = within or difflib.get_close_matches(name, known, cutoff=0.5)
            hint = f"Did you mean {listing(close)}?" if close else "See docs/configuration.md."
            raise L2AError(f"Unknown setting {name!r}. {hint}")


@cache
def _presets() -> dict[str, dict[str, Any]]:
    return dict(yaml.safe_load((files("l2a") / "presets.yaml").read_bytes()))


def preset_settings(name: str, chosen: Collection[str] = ()) -> dict[str, Any]:
    """What a preset changes, by dotted name, beside the settings that the user has `chosen`."""
    if name not in (presets := _presets()):
        raise L2AError(f"Unknown preset {name!r}. Choose from {listing(presets)}.")
    settings = merged([presets[name]])
    # A preset that names a student gives the depth for that one alone.
    if "student.model" in settings and "student.model" in chosen:
        settings.pop("student.layers", None)
    return {key: value for key, value in settings.items() if key not in chosen}


def read_settings(config: Config | Mapping[str, Any] | StrPath) -> Mapping[str, Any]:
    """Settings by name, from a YAML file or as they were given."""
    if isinstance(config, Config):
        return config.model_dump(exclude_unset=True)
    if isinstance(config, Mapping):
        return config
    if not Path(config).is_file():
        raise L2AError(f"The config file {config} does not exist.")
    settings = _parse_yaml(Path(config).read_bytes(), os.fspath(config)) or {}
    if not isinstance(settings, dict):
        raise L2AError(f"{config} must hold settings by name, such as `seed: 1`.")
    return settings


def _parse_yaml(content: str | bytes, name: str) -> Any:
    try:
        return yaml.safe_load(content)
    except yaml.YAMLError as error:
        raise L2AError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from None


def _enrol(plugin: Any, objects: dict[str, Any]) -> str:
    """The name under which the configuration refers to a plug-in."""
    if isinstance(plugin, str | os.PathLike):
        return str(plugin)
    if known := [name for name, other in objects.items() if other is plugin]:
        return known[0]
    name = name_of(plugin)
    name = f"{name}#{len(objects)}" if name in objects else name
    objects[name] = plugin
    return name


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value
