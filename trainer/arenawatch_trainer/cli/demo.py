"""`arenawatch demo`"""

import signal
from contextlib import closing, suppress
from pathlib import Path

import click

SCAN = "scan.html"
KEEP_HINT = "stays open with `arenawatch demo --keep` or `make demo ARGS=--keep`"
CLOSING = """
That alert was raised {delay_s:.1f} s after they froze, and came over ZeroMQ.

  Live page        {page}
  The incident     {scan}
  Training report  {training}
  Videos, model    {folder}

On your own footage:

  arenawatch train normal.mp4 -o my.model
  arenawatch scan other.mp4 --model my.model --report scan.html
"""


@click.command("demo")
@click.option("--keep", is_flag=True, help="Keep the monitor running, with its page, until Ctrl-C.")
@click.option(
    "--dir",
    "folder",
    type=Path,
    metavar="DIR",
    help="A new folder for the files.  [default: a temporary one]",
)
def command(keep: bool, folder: Path | None) -> None:
    """Simulate footage, train on it, monitor a disturbed stream and print the alert.

    It needs no camera, data or server, and takes about half a minute.
    """
    from arenawatch_trainer import demo

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the monitor is stopped too
    folder = demo.claim_folder(folder)
    demo.prepare(folder)
    try:
        _watch(folder, keep)
    except demo.DemoError as error:
        raise click.ClickException(str(error)) from None


def _watch(folder: Path, keep: bool) -> None:
    from arenawatch import scan
    from arenawatch.cli.printing import print_event
    from arenawatch_trainer import demo

    _say(f"3/3  Monitoring new footage, in which they freeze after {demo.FREEZE.start_s:g} s.")
    with demo.monitoring(folder, loop=keep) as monitor, closing(monitor.events()) as events:
        _say(f"     The live page is at {monitor.page}\n")
        scan(folder / demo.STREAM, folder / demo.MODEL, report=folder / SCAN)  # while the stream is calm
        for event in events:
            print_event(event)
            if demo.is_the_alert(event):
                break
        with suppress(KeyboardInterrupt):
            _say(
                CLOSING.format(
                    delay_s=event.source_s - demo.FREEZE.start_s,
                    page=f"{monitor.page}  (until Ctrl-C)" if keep else KEEP_HINT,
                    scan=(folder / SCAN).as_uri(),
                    training=(folder / f"{demo.MODEL}.html").as_uri(),
                    folder=folder,
                )
            )
            for event in events if keep else ():
                print_event(event)


def _say(text: str) -> None:
    click.echo(text, err=True)
