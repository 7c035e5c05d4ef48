"""Applies schedules and pipelines, to several programs in one run of mlir-opt."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from reducecheck.core.program import Config
from reducecheck.core.verdict import Stage, Status
from reducecheck.ir import lit, scan
from reducecheck.ir.edit.build import with_body, with_ops
from reducecheck.ir.model import Operation
from reducecheck.ir.printer import printed
from reducecheck.ir.reader import read
from reducecheck.toolchain.fault import Fault, unsupported
from reducecheck.toolchain.interface import SOURCE_NAME
from reducecheck.toolchain.upstream.lowering import pipeline
from reducecheck.toolchain.upstream.tools import DIAGNOSTICS, GENERIC, MlirTools, parses

INTERPRETER = "transform-interpreter"
_ENTRY = "__transform_main"
# A line of a generated schedule may be followed by other spellings, each behind this mark.
_OTHERWISE = "// or: "
_SPELLINGS = re.compile(rf"^.*(?:\n *{_OTHERWISE}.*)+", re.MULTILINE)
# They only bring a program into the form that the next pass takes.
_PREPARING = ("one-shot-bufferize", "func.func(convert-linalg-to-")
_OP_NAME = re.compile(r'"(?!builtin\.|transform\.)([\w.]+)"\(')
# An error begins with its place. With --split-input-file, some versions name its part's first line.
_ERROR = re.compile(
    rf"^(?:within split at )?{re.escape(SOURCE_NAME)}:(\d+)[^\n]*?: error: ", re.MULTILINE
)


def _spelling(tools: MlirTools, lines: re.Match[str]) -> str:
    spellings = [own.replace(_OTHERWISE, "") for own in lines[0].splitlines()]
    for spelling in spellings:
        op = re.sub(r"(?<=[\[ ])[1-9]\d*(?=[\], ])", "1", spelling.partition(" = transform.")[2])
        takes = ", ".join(
            f"{name}: !transform.any_op {{transform.consumed}}"
            for name in dict.fromkeys(re.findall(r"%\w+", op))
        )
        body = f"transform.named_sequence @s({takes}) {{\ntransform.{op}\ntransform.yield\n}}"
        if parses(tools, f"module attributes {{transform.with_named_sequence}} {{\n{body}\n}}"):
            return spelling
    return spellings[0]


def respelt(tools: MlirTools, schedule: str) -> str:
    """Keep, of each line's spellings, the first that these tools parse."""
    return _SPELLINGS.sub(lambda lines: _spelling(tools, lines), schedule)


def passes_in(text: str) -> list[str]:
    """Split a pipeline into its passes. One that is nested keeps the op that it runs on.

    The interpreter is left out, because a schedule is always applied first.
    """
    text = " ".join(text.split())
    if not (found := re.fullmatch(r"(builtin\.module|any) ?(\(.*\))", text)):
        return passes_in(f"builtin.module({text})")
    passes = []
    for item in scan.items(found[2]):
        nested = re.fullmatch(r"([\w.]+) ?(\(.*\))", item)
        passes += [f"{nested[1]}({own})" for own in scan.items(nested[2])] if nested else [item]
    return [name for name in passes if name != INTERPRETER]


def _payload(module: Operation) -> Operation:
    """Drop the schedule from what mlir-opt printed, and unwrap a module inside the module."""

    def kept(op: Operation) -> list[Operation]:
        if op.name == "builtin.module":
            return list(op.children())
        return [] if op.name == "transform.named_sequence" else [op]

    attributes = {k: v for k, v in module.attributes.items() if not k.startswith("transform.")}
    return replace(with_ops(module, kept), attributes=attributes)


def _plain(mlir: str) -> str:
    """Spell generic IR so that neither the numbers of its values nor its layout matter."""
    numbers: dict[str, int] = {}
    text = printed(_payload(read(mlir)))
    return re.sub(r"%\w+", lambda name: f"%{numbers.setdefault(name[0], len(numbers))}", text)


def _is_unchanged(old: str, new: str) -> bool:
    """The names of the ops nearly always tell, which saves reading either text."""
    return _OP_NAME.findall(old) == _OP_NAME.findall(new) and _plain(old) == _plain(new)


def _errors_of_parts(texts: Sequence[str], stderr: str) -> list[str]:
    """Divide what mlir-opt said of a split file among its parts, by their lines."""
    ends = list(itertools.accumulate(text.count("\n") + 2 for text in texts))
    errors, said = list(_ERROR.finditer(stderr)), [""] * len(texts)
    for error, following in itertools.pairwise([*errors, None]):
        if error and (part := bisect.bisect_right(ends, int(error[1]))) < len(texts):
            said[part] += stderr[error.start() : following.start() if following else None]
    return said


@dataclass(frozen=True)
class _Stage:
    """One run of passes. Programs with equal stages go through mlir-opt together."""

    passes: tuple[str, ...]
    must_apply: bool = False


def _stages(config: Config) -> tuple[_Stage | None, _Stage | None]:
    """Without a pipeline, the last stage still verifies what a schedule made."""
    passes = passes_in(config.pipeline)
    preparing = tuple(
        name for name in passes[:-1] if config.must_apply and name.startswith(_PREPARING)
    )
    last = _Stage(tuple(passes[len(preparing) :]), config.must_apply)
    return _Stage(preparing) if preparing else None, last if passes or config.schedule else None


@dataclass(frozen=True)
class Transformer:
    tools: MlirTools
    timeout: float

    def _each(self, texts: Sequence[str], flags: Sequence[str]) -> list[str | Fault]:
        """Give for each text what mlir-opt makes of it, or its error or crash. A hang is raised."""
        whole = f"\n{lit.SEPARATOR}\n".join(texts)
        finished = self.tools.optimise(
            whole, ["--split-input-file", *flags, *GENERIC], self.timeout
        )
        outputs = [own.strip() for own in finished.stdout.split(f"{lit.SEPARATOR}\n")]
        if finished.code not in (0, 1) or len(outputs) != len(texts):
            fault = DIAGNOSTICS.fault_of(finished, Stage.COMPILE)
            if fault.status is not Status.CRASH:
                raise fault
            if len(texts) == 1:
                return [fault]
            # The output ends a little before the part that crashed, because the rest was buffered.
            cut = min(max(1, len(outputs) - 1), len(texts) - 1)
            return [*self._each(texts[:cut], flags), *self._each(texts[cut:], flags)]
        errors = _errors_of_parts(texts, finished.stderr) if texts[1:] else [finished.stderr]
        made: list[str | Fault] = []
        for text, output, said in zip(texts, outputs, errors, strict=True):
            if output:
                made.append(output)
            elif said or not texts[1:]:
                failed = replace(finished, stdout="", stderr=said)
                made.append(DIAGNOSTICS.fault_of(failed, Stage.COMPILE))
            else:  # its error has no place
                made += self._each([text], flags)
        return made

    def as_read(self, texts: Sequence[str]) -> list[str | Fault]:
        """Give each program in generic form. What these tools cannot read is `unsupported`."""
        return [
            own if isinstance(own, str) or own.status is not Status.COMPILE_ERROR
            else unsupported(f"this toolchain cannot read it: {own.gist}", stderr=own.stderr)
            for own in self._each(texts, [])
        ]  # fmt: skip

    def scheduled(self, texts: Sequence[str], schedules: Sequence[str]) -> list[str | Fault]:
        """Apply each schedule. Nothing is verified, so an error means that it does not apply."""
        both = [
            f"{text}\n{respelt(self.tools, own)}"
            for text, own in zip(texts, schedules, strict=True)
        ]
        flags = [f"--pass-pipeline={pipeline([INTERPRETER])}", "--verify-each=false"]
        return [
            printed(_payload(read(own))) if isinstance(own, str)
            else own if own.status is Status.CRASH
            else unsupported(f"the schedule does not apply: {own.gist}", stderr=own.stderr)
            for own in self._each(both, flags)
        ]  # fmt: skip

    def piped(self, texts: Sequence[str], passes: Sequence[str], *flags: str) -> list[str | Fault]:
        return self._each(texts, [f"--pass-pipeline={pipeline(passes)}", *flags])

    def transformed(
        self, sources: Sequence[str | Fault], configs: Sequence[Config]
    ) -> list[str | Fault]:
        """Apply to each program, `as_read`, its schedule and then its pipeline."""
        now = list(sources)

        def waiting(wanted: Iterable[object]) -> dict[int, str]:
            each = enumerate(zip(now, wanted, strict=True))
            return {at: text for at, (text, chosen) in each if chosen and isinstance(text, str)}

        def take(before: dict[int, str], made: Sequence[str | Fault], required: str) -> None:
            for (at, old), new in zip(before.items(), made, strict=True):
                idle = required and isinstance(new, str) and _is_unchanged(old, new)
                reason = f"the {required} does not apply: it changes nothing"
                now[at] = unsupported(reason) if idle else new

        if ready := waiting(config.schedule for config in configs):
            schedules = [configs[at].schedule for at in ready]
            take(ready, self.scheduled(list(ready.values()), schedules), "schedule")
        for stages in zip(*map(_stages, configs), strict=True):
            for stage in dict.fromkeys(filter(None, stages)):
                if ready := waiting(own == stage for own in stages):
                    made = self.piped(list(ready.values()), stage.passes, *configs[0].flags)
                    take(ready, made, "pipeline" * stage.must_apply)
        return now

    def steps_of(self, schedule: str) -> Iterator[tuple[str, str]]:
        """Yield the name of each op of a schedule, and the schedule up to and with that op."""
        if module := self._parsed(schedule):
            *ops, _ = _entry_of(module).body.operations
            for count, op in enumerate(ops, 1):
                yield _name_of(op), printed(_with_steps(module, ops[:count]))

    def shorter(self, schedule: str) -> Iterator[str]:
        """Yield the schedule without each op whose results are not used, the last op first."""
        if module := self._parsed(schedule):
            *ops, _ = _entry_of(module).body.operations
            used = {value.name for op in ops for inner in op.walk() for value in inner.operands}
            for gone in reversed(ops):
                if used.isdisjoint(value.name for value in gone.results):
                    text = printed(_with_steps(module, [op for op in ops if op is not gone]))
                    yield self.tools.optimise(text, [], self.timeout).stdout or text

    def _parsed(self, schedule: str) -> Operation | None:
        (text,) = self.as_read([respelt(self.tools, schedule)]) if schedule else [None]
        module = read(text) if isinstance(text, str) else None
        has_entry = module and any(op.get("sym_name") == _ENTRY for op in module.walk())
        return module if has_entry else None


def _entry_of(module: Operation) -> Operation:
    return next(op for op in module.walk() if op.get("sym_name") == _ENTRY)


def _with_steps(module: Operation, steps: Sequence[Operation]) -> Operation:
    def cut(op: Operation) -> list[Operation]:
        is_entry = op.get("sym_name") == _ENTRY
        return [with_body(op, [*steps, op.body.operations[-1]]) if is_entry else op]

    return with_ops(module, cut)


def _name_of(op: Operation) -> str:
    """An op that only holds one other, such as a set of patterns, goes by the name of that one."""
    inner = [own for own in op.children() if own.name != "transform.yield"]
    return _name_of(inner[0]) if len(inner) == 1 else op.name
