"""The entry point: finds the command, and turns every way of failing into its exit code."""

import importlib
import io
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import NoReturn

import click

from reducecheck.errors import BadInput, CannotCheck, Signalled, message_of

# Each command, and the module of this package that holds it. They load on demand.
_COMMANDS = {
    "sweep": "sweep", "list": "kernels", "show": "kernels", "replay": "kernels", "check": "check",
    "diff": "reports", "merge": "reports", "known": "reports", "bisect": "bisect",
    "toolchains": "toolchains", "nightly": "nightly", "blame": "blame", "faults": "faults",
}  # fmt: skip
_GIT_ABORT = 128


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        members = vars(importlib.import_module(f"reducecheck.cli.{_COMMANDS[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="reducecheck")
def cli() -> None:
    """Find out whether an IREE compiler gets reductions right, and which commit is to blame.

    Exit codes: 0 nothing new; 1 findings; 2 bad usage or input; 3 could not check; 130 interrupted.
    """


def _interrupt(*_: object) -> NoReturn:
    raise Signalled


def _withdraw_report(arguments: list[str], message: str) -> None:
    """A command line that is refused never reaches the code that looks after --out."""
    if arguments[:1] in (["check"], ["sweep"]):
        from reducecheck.cli.options import out_option
        from reducecheck.runs.stale import withdraw

        only_out = out_option(click.Command("out"))
        lenient = {"ignore_unknown_options": True, "resilient_parsing": True}
        out = only_out.make_context("out", arguments[1:], **lenient).params.get("out")  # type: ignore[arg-type]
        withdraw(out or Path("reducecheck-out"), arguments[0], " ".join(message.split()))


def _attempt(arguments: list[str]) -> tuple[int, bool]:
    """The exit code, and whether it stands for an error of ours."""
    try:
        code = cli.main(arguments, "reducecheck", standalone_mode=False)
        sys.stdout.flush()
        return int(code or 0), False
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2, True
    except (BadInput, click.ClickException) as error:
        message = message_of(error) if isinstance(error, BadInput) else error.format_message()
        code = 2
        _withdraw_report(arguments, message)
    except CannotCheck as error:
        message, code = message_of(error), 3
    except (KeyboardInterrupt, click.Abort):
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        message, code = "interrupted", 130
    except (BrokenPipeError, SystemExit):  # click's own answer to `| head` is exit 1: findings
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 128 + signal.SIGPIPE, True
    except (OSError, MemoryError) as error:
        message, code = str(error) or "this machine is out of memory", 3
    except Exception:
        traceback.print_exc()
        message, code = "internal error", 3
    click.echo(f"reducecheck: {' '.join(message.splitlines())}", err=True)
    return code, True


def main() -> NoReturn:
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(name) is not signal.SIG_IGN:  # as under nohup
            signal.signal(name, _interrupt)
    signal.signal(signal.SIGALRM, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may be ASCII
    arguments = sys.argv[1:]
    code, ours = _attempt(arguments)
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    # `git bisect run` would take a small code for a verdict on the commit.
    sys.exit(max(code, _GIT_ABORT) if ours and arguments[:2] == ["bisect", "probe"] else code)
