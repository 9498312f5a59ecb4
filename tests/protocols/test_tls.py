"""Each protocol over TLS, with a client certificate, and with each way of not being trusted."""

import httpx
import pytest

from condyle.cli.showcase import free_port
from condyle.delivery.destination import DeliveryError
from condyle.delivery.dicom import DicomDestination
from condyle.delivery.hl7 import Hl7Destination
from condyle.delivery.webhook import WebhookDestination
from condyle.modality.ris import SmallRis
from condyle.section import ClientTls, ServerTls
from condyle.store.tables import Instance
from tests.protocols.peers import Authority, dcmtk_server, web_server
from tests.protocols.reporting import deliver, report_of
from tests.support.programs import storescu
from tests.support.sites import pacs_at, rows, save, small_film

CLIENTS = ["trusted", "no certificate", "a stranger's certificate"]
CASES = [*CLIENTS, "a stranger's server", "another host's certificate"]


@pytest.fixture(scope="module")
def ends(tmp_path_factory):
    """For each case, the TLS settings of the server and of the client."""
    folder = tmp_path_factory.mktemp("certificates")
    hospital, stranger = Authority(folder, "hospital"), Authority(folder, "stranger")
    server, client, foreign = hospital.issue("server"), hospital.issue("room"), stranger.issue("x")
    pairs = [
        (server, client),
        (server, {}),
        (server, foreign),
        (foreign, client),
        (hospital.issue("other", "127.0.0.2"), client),
    ]
    return {
        case: (ServerTls(client_ca=hospital.ca, **serving), ClientTls(ca=hospital.ca, **calling))
        for case, (serving, calling) in zip(CASES, pairs, strict=True)
    }


def arrives(destination, report):
    try:
        deliver(destination, report)
    except DeliveryError:
        return False
    return True


@pytest.mark.parametrize("case", [*CLIENTS, "no TLS"])
def test_dcmtk_stores_over_tls(listen, tmp_path, ends, case):
    server, client = ends.get(case, ends["trusted"])
    site, port = listen({"tls": server})
    identity = ["+tls", client.key, client.certificate] if client.key else ["+tla"]
    options = [] if case == "no TLS" else [*identity, "+cf", client.ca]
    sent = storescu(port, save(small_film(), tmp_path / "film.dcm"), options=options)
    assert (sent.returncode == 0) == len(rows(site, Instance)) == (case == "trusted"), sent.stderr


@pytest.mark.parametrize("case", CASES)
def test_reports_reach_dcmtk_over_tls(site, tmp_path, ends, case):
    (server, client), port = ends[case], free_port()
    secure = ["+tls", server.key, server.certificate, "+cf", server.client_ca]
    with dcmtk_server("storescp", port, *secure, "-od", tmp_path, "-fe", ".dcm"):
        arrived = arrives(DicomDestination(**pacs_at(port, tls=client)), report_of(site))
    assert (arrived, len(list(tmp_path.glob("*.dcm")))) == (case == "trusted", 2 * arrived)


@pytest.mark.parametrize("case", CASES)
def test_mllp_over_tls(site, ends, case):
    (server, client), ris = ends[case], SmallRis()
    ris.socket = server.context().wrap_socket(ris.socket, server_side=True)
    with ris:
        address = {"host": "127.0.0.1", "port": ris.port}
        arrived = arrives(
            Hl7Destination(name="r", kind="hl7", tls=client, **address), report_of(site)
        )
    assert arrived == len(ris.received) == (case == "trusted")


@pytest.mark.parametrize("case", CASES)
def test_calling_over_https(site, ends, case):
    server, client = ends[case]
    with web_server(tls=server) as (url, calls):
        hook = WebhookDestination(name="h", kind="webhook", url=url, secret="A" * 32, tls=client)
        assert arrives(hook, report_of(site)) == len(calls) == (case == "trusted")


@pytest.mark.parametrize("case", CLIENTS)
def test_serving_over_https(serve_http, ends, case):
    server, client = ends[case]
    site, caller = serve_http({"tls": server}, verify=client.context())
    url = f"{site.settings.http.url}/healthz"
    if case == "trusted":
        assert caller.get(url).is_success
        url = url.replace("https", "http")
    with pytest.raises(httpx.TransportError):
        caller.get(url)
