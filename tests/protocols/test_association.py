import time

from pynetdicom import build_context

from condyle.delivery.peer import Peer
from condyle.fetch.association import associate


def test_an_answer_is_kept_when_the_reactor_misses_its_pause(listen):
    _, port = listen()
    peer = Peer(host="127.0.0.1", port=port, ae_title="CONDYLE")
    with associate(peer, "TEST", [build_context("1.2.840.10008.1.1")]) as association:
        association.dimse_timeout = 5
        send, checkpoint = association.dimse.send_msg, association._reactor_checkpoint

        def send_and_let_the_reactor_run(*arguments):
            send(*arguments)
            checkpoint.set()
            time.sleep(0.2)

        association.dimse.send_msg = send_and_let_the_reactor_run
        assert association.send_c_echo().get("Status") == 0
