import subprocess

from client import send
from rig import BUILD
from waiting import at_once, free_port, is_listening, wait_for


def output_of(rig, program, *arguments, **options):
    return subprocess.run([BUILD / program, *arguments], cwd=rig.dir, check=True, timeout=60,
                          stdout=subprocess.PIPE, text=True, **options).stdout


def start_server(rig, program, *arguments):
    port = free_port()
    rig.spawn(BUILD / program, port, *arguments)
    wait_for(lambda: is_listening(port), program)
    return port


def test_the_readme_example_refunds_once_and_debounces(rig):
    assert output_of(rig, "readme_example") == "refunding order 7\nexecuted 2500\n"
    assert output_of(rig, "readme_example") == "replayed 2500\n"
    port = start_server(rig, "readme_example")
    assert send(port, "POST", "/orders", "tea").verdict == (201, "executed")
    assert send(port, "POST", "/orders", "tea").status == 409
    assert send(port, "POST", "/orders", "coffee").body == b"2"


def test_a_second_tour_in_another_time_zone_does_no_work(shared_rig):
    def tour(zone):
        return subprocess.check_output([BUILD / "library_tour", shared_rig.store], text=True,
                                       env={"TZ": zone}, timeout=60).splitlines()

    assert tour("EAST-14") == [
        "charging 2500", "paid: ch_1", "mailing invoice 7 to ada@example.com", "executed, replayed",
        "exporting page 1", "exporting page 2", "sending the report", "report: executed"]
    assert tour("WEST+12") == ["paid: ch_1", "replayed, replayed", "report: replayed"]


def test_the_beast_server_runs_concurrent_duplicates_once(shared_rig):
    port = start_server(shared_rig, "beast_example", shared_rig.store)
    answers = at_once(10, lambda _: send(port, "POST", "/", "cart-1", {"Idempotency-Key": "k"}))
    assert sorted(answer.outcome for answer in answers) == ["executed"] + ["replayed"] * 9
    assert {answer.body for answer in answers} == {b"1"}
    assert send(port, "POST", "/", "cart-1").body == b"1"
    assert send(port, "POST", "/", "cart-2").body == b"2"


def test_the_cgi_adapter_replays_in_a_new_process(rig):
    def post(body):
        request = {"ONCEGUARD_STORE": "sqlite:cgi.db", "REQUEST_METHOD": "POST",
                   "REQUEST_URI": "/orders", "CONTENT_LENGTH": str(len(body)),
                   "HTTP_IDEMPOTENCY_KEY": "k", "HTTP_AUTHORIZATION": "Bearer ada"}
        return output_of(rig, "cgi_example", env=request, input=body).splitlines()

    first, again = post("tea"), post("tea")
    assert "Onceguard-Outcome: executed" in first
    assert "Onceguard-Outcome: replayed" in again
    assert first[-1] == again[-1]
    assert "Onceguard-Outcome: key_reused" in post("coffee")


def test_a_gateway_replays_what_a_library_route_answered(shared_rig):
    port = start_server(shared_rig, "beast_example", shared_rig.store)
    request = ("POST", "/orders", "cart-1", {"Idempotency-Key": "k", "Authorization": "Bearer ada"})
    assert send(port, *request).verdict == (201, "executed")
    answer = shared_rig.gateway(shared_rig.upstream(), name="orders").send(*request)
    assert (answer.outcome, answer.body) == ("replayed", b"1")


def test_the_claims_api_and_a_guard_share_a_groups_keys(shared_rig):
    gateway = shared_rig.gateway(shared_rig.upstream(), claims=True)

    def claim(group, key, **more):
        return gateway.claims("", {"group": group, "key": key} | more)

    assert claim("exports", "2026-03", lease="1h").status == 201
    assert "exporting" not in output_of(shared_rig, "library_tour", shared_rig.store)
    done = claim("payments", "A-1001", fingerprint="2500")
    assert (done.status, done.json()["state"]) == (200, "done")
    assert claim("payments", "A-1001", fingerprint="9900").json()["code"] == "key_reused"


def test_a_checkout_resumes_at_the_step_that_was_in_doubt(shared_rig):
    def check_out(*arguments):
        return output_of(shared_rig, "checkout_example", shared_rig.store, *arguments).splitlines()

    reserving, charging, failure = check_out("lose")
    assert (reserving, failure) == ("reserving A-1", "the provider timed out")
    assert check_out() == [charging, "mailing 17 and ch_1", "executed"]
    assert check_out() == ["replayed"]
