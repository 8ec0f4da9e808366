"""The main flow in another browser, on the other database."""

import csv
import os

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.service import until
from tests.shared import program, shared


@pytest.fixture
def firefox(tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    # The variable ends any attempt to reach beyond this machine.
    own = os.environ | {"HOME": str(tmp_path), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    with webdriver.Firefox(
        options, webdriver.FirefoxService(program("geckodriver"), env=own)
    ) as it:
        yield it


@pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)
def test_from_a_file_to_downloaded_predictions(firefox, service, api, tmp_path):
    file = str(shared("data/tables/penguins.csv"))
    patiently = WebDriverWait(firefox, 90, 0.1, [StaleElementReferenceException]).until

    def find(path):
        return patiently(lambda _: firefox.find_element("xpath", path))

    def field(label):
        return find(f"//*[@id=//label[normalize-space()='{label}']/@for]")

    firefox.get(f"{service.url}/#/datasets")
    find("//input[@type='file']").send_keys(file)
    Select(field("Column to predict")).select_by_value("species")
    field("Model name").clear()
    field("Model name").send_keys("in-firefox")
    find("//button[.='Train']").click()
    patiently(lambda _: find("//a[.='Open the model'] | //h1[.='in-firefox@1']").click() or True)

    mean = api.read("/v1/models/in-firefox")["validation"]["mean"]
    assert f"{mean:.1%}" in find("//dt[contains(., 'Held-out')]/following-sibling::dd").text
    find("//nav[@aria-label='This model']/a[.='Predict']").click()
    find("//input[@type='file']").send_keys(file)
    find("//button[.='Download the predictions']").click()

    def saved():
        files = [each for each in tmp_path.glob("*.csv") if not [*tmp_path.glob("*.part")]]
        return [row for each in files for row in csv.DictReader(each.read_text().splitlines())]

    rows = until(saved)
    assert len(rows) == 344
    assert sum(row["species"] == row["prediction"] for row in rows) > 335
    find("//nav[@aria-label='This model']/a[.='Inspect']").click()
    patiently(lambda _: find("//main//img").get_property("naturalWidth"))
    assert not firefox.find_elements("xpath", "//*[@role='alert']")
