"""Requests that are generated from the OpenAPI document, valid and not."""

import hypothesis
import schemathesis
from schemathesis.checks import not_a_server_error

from tests.serve.running import KUZEL, TEXT, ok

EXAMPLES = 12


def test_no_request_finds_a_server_error(client, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    opened = ok(client.post("/api/batches/text", json={"text": TEXT}))
    known = {"project_id": "mesh", "ui": KUZEL, "number": opened["batch"]}
    schema = schemathesis.openapi.from_url(f"{client.base_url}/openapi.json")
    answered = {}
    for operation in (each.ok() for each in schema.get_all_operations()):
        modes = map(operation.as_strategy, schemathesis.GenerationMode)

        @hypothesis.settings(
            max_examples=EXAMPLES, derandomize=True, database=None, deadline=None,
            suppress_health_check=list(hypothesis.HealthCheck),
        )  # fmt: skip
        @hypothesis.given(hypothesis.strategies.one_of(*modes), hypothesis.strategies.booleans())
        def check(case, is_blind):
            # Most requests would otherwise end at 404.
            if not is_blind and case.method != "DELETE":
                case.path_parameters = {name: known[name] for name in case.path_parameters or ()}
                if "id" in (case.query or ()):
                    case.query["id"] = opened["first"]
            response = case.call_and_validate(checks=[not_a_server_error])
            answered.setdefault(case.operation.label, set()).add(response.status_code)

        check()
    assert len(answered) > 20 and sum(200 in each for each in answered.values()) > 15
