"""Generated requests, valid and not, against the OpenAPI document."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from condyle.api.server import http_server
from condyle.cli.showcase import free_port
from condyle.modality.pacs import SmallPacs
from tests.support.sites import finding, pacs_at, record, small_film

# One never ends, and the other starts a process for each request. Both have tests of their own.
LEFT_OUT = ("/api/v1/events", "/api/v1/trials")


@pytest.fixture
def api(api_with):
    with SmallPacs() as pacs:
        api = api_with(http={"port": free_port()}, destinations=[pacs_at(pacs.port)])
        for pipeline, label in (("implant", "Depuy"), ("acl", "partial"), ("knee", None)):
            record(api.site, small_film(), finding(pipeline, label), picture=b"jpeg")
        with http_server(api.app, api.site.settings.http):
            yield api


def test_no_request_causes_a_server_error(api):
    schema = schemathesis.openapi.from_url(f"{api.site.settings.http.url}/openapi.json")
    operations = [found.ok() for found in schema.get_all_operations()]
    operations = [one for one in operations if one.path not in LEFT_OUT]
    statuses = set()
    # Revoking comes last, since it may end the very token that asks.
    for operation in sorted(operations, key=lambda one: one.method.upper() == "DELETE"):
        takes_input = operation.path_parameters or operation.query or operation.body
        modes = list(GenerationMode) if takes_input else [GenerationMode.POSITIVE]
        cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes)

        @settings(
            max_examples=12,
            phases=[Phase.generate],
            derandomize=True,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(cases)
        def send(case):
            response = case.call(headers={"Authorization": api.admin.headers["Authorization"]})
            statuses.add(response.status_code)
            case.validate_response(response, [not_a_server_error, response_schema_conformance])

        send()
    assert {200, 201, 404, 422} <= statuses
