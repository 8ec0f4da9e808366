import json
from types import SimpleNamespace

from playwright.sync_api import expect

from tests.browser.visitor import ON_SQLITE, run_in_shell
from tests.proxies import nginx
from tests.service import until
from tests.shared import shared

pytestmark = ON_SQLITE


def try_out(user, operation):
    block = user.page.locator(f".opblock[id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    return block


def execute(block):
    """The status and the body that the console shows."""
    block.get_by_role("button", name="Execute").click()
    reply = block.locator(".live-responses-table tbody")
    status = int(reply.locator(".response-col_status").inner_text())
    return status, json.loads(reply.locator(".highlight-code pre").inner_text())


def test_the_three_point_example_and_an_upload_run_in_the_console(visit, service):
    user = visit(service, "/docs")

    status, job = execute(try_out(user, "submit_job"))
    assert (status, job["status"]) == (200, "succeeded")
    status, reply = execute(try_out(user, "predict"))
    assert (status, reply["model"], reply["predictions"]) == (200, job["model"], [1, -1])

    block = try_out(user, "upload_dataset")
    block.get_by_label("Request content type").select_option("multipart/form-data")
    expect(block.get_by_placeholder("name", exact=True)).to_have_value("")
    block.locator("input[type=file]").first.set_input_files(shared("data/tables/penguins.csv"))
    status, dataset = execute(block)
    assert (status, dataset["name"], dataset["n_rows"]) == (201, "penguins.csv", 344)


def give_key(user, key):
    user.enter({"API key": key})
    user.press("Use this key")


def test_with_no_worker_under_a_proxys_prefix_and_then_with_a_key(visit, deployment, tmp_path):
    deployment.serve(workers=0, root_path="/svm")
    with nginx(deployment.port) as port:
        user = visit(SimpleNamespace(url=f"http://127.0.0.1:{port}/svm"), "/#/playground")
        user.sees_title("Playground")
        expect(user.page.get_by_role("status").first).to_contain_text("No worker is live")
        with user.page.expect_response("**/cancel") as cancelled:
            user.follow("Use your own data")
        assert cancelled.value.json()["status"] == "cancelled"

        user.upload("few.csv", b"a,y\n1,0\n2,1\n")
        user.press("Train")
        user.sees_title("Training few")
        expect(user.page.get_by_label("Warnings")).to_contain_text("No worker is live")
        user.follow("Jobs")
        expect(user.card("Newest first")).to_contain_text("no worker")
        user.go("/")
        user.sees_title("Datasets")

        user.follow("API console")
        status, jobs = execute(try_out(user, "list_jobs"))
        assert (status, jobs["total"]) == (200, 1)

        key = deployment.call("keys", "create", "--scope", "write").stdout.strip()
        until(lambda: deployment.client.get("/v1/models").status_code == 401)
        user.expected_statuses = {401}
        user.go(f"/#/jobs/{jobs['items'][0]['id']}")
        give_key(user, "not-the-key")
        expect(user.page.get_by_role("dialog")).to_contain_text("unknown or revoked")
        user.page.keyboard.press("Escape")
        expect(user.page.get_by_role("alert")).to_contain_text("API key")
        expect(user.page.get_by_role("main")).not_to_contain_text("Bearer")
        user.page.reload()
        give_key(user, key)
        user.press("Cancel")
        expect(user.card("Progress")).to_contain_text("It was cancelled")

        user.follow("Edit and train again")
        user.enter({"C": "7"})
        before = user.field("C").element_handle()
        user.press("API key")
        give_key(user, key)
        before.wait_for_element_state("hidden")
        command = user.copy_curl("train")
        assert key not in command
        assert not any(key in request.url for request in user.requests)
        job = json.loads(run_in_shell(command, tmp_path, WIDEMARGIN_API_KEY=key))
        assert job["request"]["params"] == {"C": 7}
        user.page.goto("about:blank")
