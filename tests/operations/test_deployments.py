"""The files in deploy/. Their own commands and settings run as plain processes on loopback."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import tomllib
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import tomli_w
import yaml
from pydantic import BaseModel

from condyle.cli.showcase import free_port
from condyle.delivery.peer import Peer
from condyle.modality import sender
from condyle.settings import Settings
from tests.operations.traffic import shoulder_study
from tests.support.orthanc import Orthanc
from tests.support.programs import CONDYLE, eventually, program, run
from tests.support.servers import Redis
from tests.support.service import Part

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
PASSWORDS = {f"{name}_PASSWORD": "a1b2" for name in ("POSTGRES", "REDIS", "ORTHANC", "GRAFANA")}
RULES = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]


class Host:
    """Moves a deployment's addresses and paths to loopback and a folder, and changes no more."""

    def __init__(self, folder):
        self.folder = folder
        self.ports = {port: free_port() for port in (8000, 8001, 11112)}

    def settings(self, text, pacs):
        values = tomllib.loads(text) | {"data_dir": str(self.folder / "data")}
        for table in (values[name] for name in ("dicom", "http", "worker")):
            table.update(host="127.0.0.1", port=self.ports[table["port"]])
        values["destinations"][0].update(host="127.0.0.1", port=pacs.port)
        (self.folder / "condyle.toml").write_text(tomli_w.dumps(values))

    @contextmanager
    def started(self, arguments, variables, port):
        def here(text):
            text = text.replace("/etc/condyle", str(self.folder))
            return text.replace("/var/lib/condyle", str(self.folder / "data"))

        url, log = f"http://127.0.0.1:{self.ports[port]}", self.folder / "log"
        variables = {name: here(value) for name, value in variables.items()}
        part = Part(list(map(here, arguments)), url, log, **variables)
        part.start()
        try:
            yield part
            part.process.terminate()
            assert part.process.wait(60) == 0
        finally:
            part.kill()

    def send_a_film(self):
        peer = Peer(host="127.0.0.1", port=self.ports[11112], ae_title="CONDYLE")
        ((film, error),) = sender.send(shoulder_study(), peer)
        assert error is None
        return film.StudyInstanceUID


def compose_config(**variables):
    # Debian's is a Python script, which `program` passes over.
    compose = shutil.which("docker-compose") or program("docker-compose", "docker-compose")
    with tempfile.NamedTemporaryFile() as empty:  # In place of the checkout's own .env.
        command = [compose, "--env-file", empty.name, "--profile", "gpu", "config"]
        return run(*command, cwd=ROOT, env={"PATH": os.environ["PATH"], **variables})


@pytest.fixture(scope="module")
def services():
    resolved = compose_config(**PASSWORDS)
    assert resolved.returncode == 0, resolved.stderr
    return yaml.safe_load(resolved.stdout)["services"]


@pytest.fixture
def composed(services, tmp_path, postgres):
    """The host, the PACS, and a function that starts one of Condyle's containers."""
    host, arguments = Host(tmp_path), services["redis"]["command"][1:]
    orthanc = json.loads(services["orthanc"]["environment"]["ORTHANC_JSON"])
    orthanc["DicomModalities"]["condyle"][1:] = "127.0.0.1", host.ports[11112]
    pacs = Orthanc(tmp_path / "orthanc", **orthanc)
    pacs.http.auth = "admin", PASSWORDS["ORTHANC_PASSWORD"]
    host.settings((DEPLOY / "compose/condyle.toml").read_text(), pacs)
    database = postgres.new_database().partition("@")[2]
    with Redis(*arguments) as redis, pacs:

        def start(name, port, **more):
            variables = {
                key: value.replace("redis:6379", f"127.0.0.1:{redis.port}").replace(
                    "postgres:5432/condyle", database
                )
                for key, value in services[name]["environment"].items()
            }
            return host.started(services[name]["command"], variables | more, port)

        yield host, pacs, start


@contextmanager
def prometheus(host):
    """Gives a function that asks it a query."""
    settings = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    settings["global"]["scrape_interval"] = "1s"
    settings["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in settings["rule_files"]]
    for job in settings["scrape_configs"]:
        ports = [host.ports[found["port"]] for found in job.pop("dns_sd_configs")]
        job["static_configs"] = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
    (file := host.folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus", "prometheus"), f"--config.file={file}"]
    command += [f"--web.listen-address={address}", f"--storage.tsdb.path={host.folder / 'tsdb'}"]
    client = httpx.Client(base_url=f"http://{address}/api/v1", timeout=30, trust_env=False)

    def ask(query):
        with suppress(httpx.HTTPError):
            answer = client.get("/query", params={"query": query}).raise_for_status()
            return answer.json()["data"]["result"]

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield ask
        finally:
            process.kill()


def test_compose_takes_a_film_to_the_pacs_and_prometheus_sees_it(composed, services):
    host, pacs, start = composed
    with start("condyle", 8000) as service, start("worker", 8001) as worker:
        for name, part, port in (("condyle", service, 8000), ("worker", worker, 8001)):
            eventually(part.ready)
            probe = services[name]["healthcheck"]["test"][-1]
            probe = probe.replace(f":{port}/", f":{host.ports[port]}/")
            assert run(CONDYLE[0], "-c", probe, env={}).returncode == 0
        study_uid = host.send_a_film()
        eventually(lambda: len(pacs.objects(study_uid)) == 2)
        with prometheus(host) as ask:
            eventually(lambda: len(ask("up == 1") or ()) == 2)
            assert ask('condyle_results_total{job="condyle-worker", pipeline="implant"} == 1')
            assert len(ask('condyle_workers_ready{device="cpu"} == 1')) == 2
            stages = ask("condyle_stage_seconds_count")
            assert len({series["metric"]["stage"] for series in stages}) == 4
            queries = [target["expr"] for panel in PANELS for target in panel["targets"]]
            assert all(ask(query) is not None for query in queries)
            assert [rule["alert"] for rule in RULES if ask(rule["expr"]) != []] in (
                [],
                ["CondyleDiskLow"],  # It depends on the machine that runs this.
                ["CondyleSlowAnalysis"],
            )
            every_query = " ".join([*queries, *(rule["expr"] for rule in RULES)])
            absent = [
                name for name in set(re.findall(r"condyle_\w+", every_query)) if not ask(name)
            ]
            assert absent == ["condyle_drift"]  # One film is too few for it.


def test_the_gpu_worker_without_a_gpu_is_not_ready_and_says_why(composed):
    _, _, start = composed
    with start("worker-gpu", 8001, CUDA_VISIBLE_DEVICES="") as worker:

        def reasons():
            response = worker.get("/readyz")
            return response and response.text.count("CUDA was asked for and is not available") == 2

        eventually(reasons)
        assert worker.get("/readyz").status_code == 503
        ready = 'condyle_workers_ready{device="cuda",queue="radiograph"} 0.0'
        assert ready in worker.get("/metrics").text


@pytest.mark.parametrize("name", PASSWORDS)
def test_compose_has_no_default_password(name):
    refusal = compose_config(**{key: value for key, value in PASSWORDS.items() if key != name})
    assert refusal.returncode != 0
    assert "docs/deployment.md" in refusal.stderr


def test_the_manifests_fit_the_schema_and_run(tmp_path, postgres, redis, orthanc):
    files = sorted((DEPLOY / "kubernetes").glob("*.yaml"))
    resources = [one for file in files for one in yaml.safe_load_all(file.read_text())]
    for resource in resources:
        kubernetes_validate.validate(resource, "1.33", strict=True)
    named = {(one["kind"], one["metadata"]["name"]): one for one in resources}
    host = Host(tmp_path)
    host.settings(named["ConfigMap", "condyle"]["data"]["condyle.toml"], orthanc)
    secret = {"CONDYLE_BROKER_URL": redis.url, "CONDYLE_DATABASE_URL": postgres.new_database()}
    with ExitStack() as pods:
        probes = []
        for name in ("condyle", "condyle-worker"):
            (container,) = named["Deployment", name]["spec"]["template"]["spec"]["containers"]
            port = container["ports"][-1]["containerPort"]
            pod = pods.enter_context(host.started(container["args"], secret, port))
            probes += [(pod, probe) for key, probe in container.items() if key.endswith("Probe")]
        for pod, probe in probes:
            eventually(pod.ready)
            assert pod.get(probe["httpGet"]["path"]).is_success
        study_uid = host.send_a_film()
        eventually(lambda: len(orthanc.objects(study_uid)) == 2)


def test_the_systemd_unit_is_valid_and_runs(tmp_path):
    unit = (DEPLOY / "systemd/condyle.service").read_text()
    lines = dict(re.findall(r"^(\w+)=(.*)$", unit, re.MULTILINE))
    installed, *arguments = shlex.split(lines["ExecStart"])
    (tmp_path / "condyle.service").write_text(unit.replace(installed, CONDYLE[0]))
    verdict = run(program("systemd-analyze", "systemd"), "verify", tmp_path / "condyle.service")
    assert (verdict.returncode, "condyle.service" in verdict.stderr) == (0, False), verdict.stderr

    host = Host(tmp_path)
    ports = {"dicom": {"port": host.ports[11112]}, "http": {"port": host.ports[8000]}}
    (tmp_path / "condyle.toml").write_text(tomli_w.dumps(ports))
    with host.started(arguments, dict([lines["Environment"].split("=")]), 8000) as service:
        eventually(service.ready)
        host.send_a_film()
    assert len(list((tmp_path / "data").rglob("*.dcm"))) == 1


def test_the_weekly_timer_is_valid_and_its_command_runs(tmp_path):
    units = [tmp_path / f"condyle-retrain@.{kind}" for kind in ("service", "timer")]
    for unit in units:
        text = (DEPLOY / "systemd" / unit.name).read_text()
        unit.write_text(text.replace("/opt/condyle/bin/condyle", CONDYLE[0]))
    verdict = run(program("systemd-analyze", "systemd"), "verify", *units)
    assert (verdict.returncode, "condyle-" in verdict.stderr) == (0, False), verdict.stderr

    (tmp_path / "condyle.toml").touch()
    (command,) = re.findall(r"^ExecStart=\S+ (.*)", units[0].read_text(), re.MULTILINE)
    command = re.sub("/(var/lib|etc)/condyle", str(tmp_path), command.replace("%i", "acl"))
    assert "No new candidate" in run(*CONDYLE, *shlex.split(command)).stdout


def test_each_alert_fires_in_promtool_and_has_a_runbook():
    promtool, folder = program("promtool", "prometheus"), DEPLOY / "prometheus"
    for arguments in ("check config prometheus.yml", "test rules alerts_test.yml"):
        verdict = run(promtool, *arguments.split(), cwd=folder)
        assert verdict.returncode == 0, verdict.stdout + verdict.stderr
    alerts = [rule["alert"] for rule in RULES]
    fired = re.findall(r'ALERTS\{alertname="(\w+)"', (folder / "alerts_test.yml").read_text())
    explained = re.findall(r"^### (Condyle\w+)", (ROOT / "docs/runbook.md").read_text(), re.M)
    assert sorted(alerts) == sorted(fired) == sorted(explained)


def test_every_setting_is_in_the_reference():
    reference = (ROOT / "docs/settings.md").read_text()
    for name, field in Settings.model_fields.items():
        has_own_table = isinstance(field.default, BaseModel) and name != "access"
        keys = type(field.default).model_fields if has_own_table else ()
        assert all(f"`{name}.{key}" in reference for key in keys), name
        assert name in reference
