import json
from types import SimpleNamespace

from tests.browser.visitor import ON_SQLITE
from tests.proxies import nginx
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
    block.get_by_placeholder("name", exact=True).fill("from-the-console")
    block.locator("input[type=file]").set_input_files(shared("data/tables/penguins.csv"))
    status, dataset = execute(block)
    assert (status, dataset["n_rows"], dataset["n_columns"]) == (201, 344, 8)


def test_the_console_and_the_workbench_work_under_a_proxys_prefix(visit, deployment):
    deployment.serve(root_path="/svm")
    with nginx(deployment.port) as port:
        user = visit(SimpleNamespace(url=f"http://127.0.0.1:{port}/svm"))
        user.page.get_by_role("link", name="API console").click()
        assert execute(try_out(user, "submit_job"))[0] == 200
        user.go("/#/models/three-points")
        user.sees_title("three-points@1")
        user.settle()
        user.page.goto("about:blank")
