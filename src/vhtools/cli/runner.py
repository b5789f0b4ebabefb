"""The one loop behind every command: inputs in, a stage of the library, results out."""

import logging
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import typer

from vhtools.cli.commands import NoInputError
from vhtools.cli.display import BAR_DELAY, is_terminal, log
from vhtools.cli.options import Inputs, Outputs
from vhtools.cli.table import table_format
from vhtools.errors import UsageError, VhError
from vhtools.formats import stamps
from vhtools.formats.inputs import STDIN, is_repeatable, list_input_files, resolve_inputs
from vhtools.formats.items import Item, Stage
from vhtools.formats.options import InputOptions
from vhtools.formats.outputs import InputFiles, OutputFolder, protect_annotation, save_file
from vhtools.formats.paths import absolute, walk
from vhtools.formats.writers import JSONL, RECORD_FORMATS, Format


@dataclass(frozen=True)
class Job:
    """What the runner needs to know about a command."""

    stage: Stage
    settings: Callable[[], object] = tuple
    """Gives the options and model identities that decide a result, for `--skip-existing`."""
    files: Sequence[Path] = ()
    """Other files or folders that the stage reads: watched for changes, and never overwritten."""
    formats: Sequence[Format] = RECORD_FORMATS
    """The first is the default. If that is JSONL, a terminal gets a table."""
    gives: Literal["one", "several", "summary"] = "one"
    """A result for each input; any number for each; or results about all of them together."""
    records_only: bool = False
    """The stage needs neither audio nor posteriograms."""
    graphs: bool = False
    """The stage can start from phone graphs."""
    display: Format | None = None
    """What a terminal gets instead of a table."""
    columns: Sequence[str] = ()
    """The fields that a table shows first."""
    own_folder: Path | None = None
    """Where the stage saves files itself; searches for inputs leave it out."""


def run(job: Job, inputs: Inputs, outputs: Outputs | None = None) -> None:
    """Do the job, and exit with status 1 if an input failed."""
    outputs = outputs or Outputs()
    paths = inputs.paths or [STDIN]
    options = replace(inputs.options(), records_only=job.records_only, graphs=job.graphs)
    if not inputs.paths and is_terminal(sys.stdin):
        raise NoInputError
    name = "" if outputs.output in (None, "-", "/dev/stdout") else str(outputs.output)
    target = absolute(Path(name)) if name else None
    is_folder = outputs.is_folder
    if outputs.skip_existing and target is None:
        raise UsageError("--skip-existing needs -o FILE or -o DIR/")
    if is_folder and job.gives == "summary":
        raise UsageError("these results are about all inputs together; use -o FILE")
    chosen = _choose_format(job, outputs.format, target, is_folder)
    options = replace(options, skip_folder=target if is_folder else job.own_folder)

    failures = _Failures()
    items = _with_progress(failures.of_inputs(resolve_inputs(paths, options)), paths, options)

    def stage(items: Iterable[Item]) -> Iterator[Item]:
        return failures.of_results(job.stage(items))

    if target is None:
        _print(stage(items), chosen)
    else:
        protected = InputFiles(lambda: list_input_files(paths, options))
        protected.add([Path("/dev/stdin"), Path(inputs.labels or ""), *_job_files(job)])
        if is_folder:
            target.mkdir(parents=True, exist_ok=True)
            settings = _settings(job, chosen, options)
            folder = OutputFolder(target, chosen, protected, settings, outputs.skip_existing)
            saved = folder.save(items, job.stage, several=job.gives == "several")
            is_watched = is_terminal(sys.stdout)
            listing = table_format([chosen.path_field, *job.columns]) if is_watched else JSONL
            _print(failures.of_results(saved), listing)
        else:
            # A summary may read files that no fingerprint knows of, such as its references.
            may_skip = outputs.skip_existing and job.gives != "summary"
            made_from = _made_from(job, chosen, paths, options) if may_skip else None
            if not made_from or stamps.stamped_record(target, made_from, {}) is None:
                _refuse_input(target, protected)
                save_file(stage(_guarding(target, items, protected)), target, chosen)
                if made_from and not failures.count and target.is_file():
                    stamps.stamp(target, made_from, {}, {})
    if failures.count:
        raise typer.Exit(1)


def _choose_format(job: Job, name: str | None, target: Path | None, is_folder: bool) -> Format:
    has_records = job.formats[0] is JSONL
    known = [*job.formats, table_format(job.columns)] if has_records else list(job.formats)
    is_watched = target is None and is_terminal(sys.stdout)
    names = ", ".join(known_format.name for known_format in known)
    if name is not None:
        chosen = next((f for f in known if f.name == name.lower()), None)
        if chosen is None:
            raise UsageError(f"--format must be one of {names}, not {name!r}")
    elif target is not None and target.suffix and not is_folder:
        suffix = ".jsonl" if target.suffix == ".json" else target.suffix.lower()
        chosen = next((f for f in known if f.extension.lower() == suffix), None)
        if chosen is None:
            raise UsageError(
                f"{target.suffix} is not an output format of this command: "
                f"add --format ({names}), or end a folder's name with /"
            )
    else:
        chosen = (job.display or known[-1]) if has_records and is_watched else known[0]
    if chosen.binary and is_watched:
        raise UsageError(f"{chosen.name} output is not for a terminal: pipe it on, or use -o")
    return chosen


def _print(results: Iterable[Item], output_format: Format) -> None:
    """Write to standard output. A run that stops early says so, for the next stage to notice."""
    stop: BaseException | None = None

    def until_stopped() -> Iterator[Item]:
        nonlocal stop
        has_begun = False
        try:
            for result in results:
                has_begun = True
                yield result
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            if not has_begun or is_terminal(sys.stdout):
                raise
            stop = error
            yield Item({"id": "stdin"}).fail("an earlier stage stopped before its last input")

    if sys.stdout is None:
        raise VhError("standard output is closed")
    try:
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            output_format.write(until_stopped(), stream)
    finally:
        if stop is not None:
            raise stop


def _guarding(target: Path, items: Iterable[Item], protected: InputFiles) -> Iterator[Item]:
    """Watch for the target among inputs that a pipe names, which cannot be listed in advance."""
    for item in items:
        protected.add(item.files)
        _refuse_input(target, protected)
        protect_annotation(target, item)
        yield item


def _refuse_input(target: Path, protected: InputFiles) -> None:
    if target in protected:
        raise UsageError(f"{target} is an input, or is read with one, and will not be overwritten")


def _job_files(job: Job) -> list[Path]:
    found = (entry for path in job.files for entry in (walk(path) if path.is_dir() else [path]))
    return [entry for entry in found if isinstance(entry, Path)]


def _settings(job: Job, output_format: Format, options: InputOptions) -> str:
    from importlib.metadata import version

    files = stamps.file_states(_job_files(job))
    bare_arrays = (options.labels, options.frame_step)
    return repr((version("vhtools"), output_format.name, job.settings(), files, bare_arrays))


def _made_from(
    job: Job, output_format: Format, paths: Sequence[str], options: InputOptions
) -> str | None:
    """The fingerprint of a whole run. A pipe has none, since reading it would use it up."""
    if not all(map(is_repeatable, paths)):
        return None
    items = resolve_inputs(paths, replace(options, listing=True))
    return stamps.fingerprint(_settings(job, output_format, options), items)


def _with_progress(
    items: Iterable[Item], paths: Sequence[str], options: InputOptions
) -> Iterator[Item]:
    total = None

    def count() -> None:
        nonlocal total
        total = sum(1 for _ in resolve_inputs(paths, replace(options, listing=True, keep=None)))

    is_piped = not all(map(is_repeatable, paths))
    if log.isEnabledFor(logging.INFO) and not is_piped:
        counter = threading.Timer(BAR_DELAY, count)
        counter.daemon = True
        counter.start()
    for done, item in enumerate(items):
        # Posteriograms on a pipe come from a stage that has its own bar.
        if not (is_piped and (item.posteriogram or item.graph or item.failed)):
            log.info("%s", item.id, extra={"progress": (done, total)})
        yield item


class _Failures:
    """Names each failed input once, whether the stage passes it on or leaves it out."""

    def __init__(self) -> None:
        self.count = 0
        self._named: Counter[str] = Counter()

    def of_inputs(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if item.failed:
                self._named[self._report(item)] += 1
            yield item

    def of_results(self, results: Iterable[Item]) -> Iterator[Item]:
        for result in results:
            if result.failed and self._named[message := _describe(result)]:
                self._named[message] -= 1
            elif result.failed:
                self._report(result)
            yield result

    def _report(self, item: Item) -> str:
        self.count += 1
        log.error("%s", message := _describe(item))
        return message


def _describe(item: Item) -> str:
    name = item.id
    if path := item.record.get("audio") or item.record.get("posteriogram"):
        is_implied = not name or os.path.splitext(str(path))[0].endswith(f"/{name}")  # noqa: PTH122
        name = str(path) if is_implied else f"{path} ({name})"
    return f"{name}: {item.record['error']}"
