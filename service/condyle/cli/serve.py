"""condyle serve"""

from condyle.cli.options import Config


def serve(config: Config = None) -> None:
    """Run the service. It makes and migrates its own database."""
    from condyle.cli.service import running, stop_signal
    from condyle.logs import configure_logs
    from condyle.settings import Settings
    from condyle.site import Site

    configure_logs()
    stopped = stop_signal()
    with running(Site.open(Settings.load(config))):
        stopped.wait()
