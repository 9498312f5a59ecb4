"""What the publisher and the consumers agree on. A message holds a job's id and nothing else."""

import ssl

from celery import Celery
from pydantic import SecretStr

from condyle.broker import SOCKET_OPTIONS
from condyle.store.tables import Queue

TASK = "condyle.run_job"

# Celery keeps a Redis list for each priority of a queue, and empties the lowest number first.
LIVE, BACKGROUND = 0, 9


def queue_name(queue: Queue) -> str:
    return f"condyle.{queue}"


def list_name(queue: Queue, priority: int) -> str:
    return queue_name(queue) + (f":{priority}" if priority else "")


def celery_app(broker_url: SecretStr) -> Celery:
    """The current app of the calling thread. It retries nothing: the loops around it do."""
    url = broker_url.get_secret_value()
    app = Celery("condyle", broker=url)
    app.conf.update(
        broker_transport_options={
            "priority_steps": [LIVE, BACKGROUND],
            "sep": ":",
            "max_retries": 0,
            # The publisher replaces lost messages. With acknowledgements kept in Redis, one that
            # fails as Redis restarts would hold its consumer's only slot for good.
            "ack_emulation": False,
            **SOCKET_OPTIONS,
        },
        # Left to itself, Celery would not check the certificate of a rediss:// broker.
        broker_use_ssl=url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        broker_connection_retry=False,
        broker_connection_retry_on_startup=False,
        task_publish_retry=False,
        task_ignore_result=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    return app
