"""The links of the manual, and those from the alerts to the runbooks."""

import unittest

import yaml

from tests.manual.pages import CHECKOUT, relative_links, resolves

README = CHECKOUT / "README.md"
DOCS = sorted(CHECKOUT.glob("docs/**/*.md"))


class LinkTest(unittest.TestCase):
    def test_every_relative_link_leads_to_a_file_and_a_heading(self):
        links = [
            (page, link) for page in (README, CHECKOUT / "devstack/README.md", *DOCS) for link in relative_links(page)
        ]
        self.assertGreater(len(links), 100)
        self.assertEqual([], [f"{page.name}: {link}" for page, link in links if not resolves(link, page)])

    def test_the_readme_links_to_every_page(self):
        linked = {CHECKOUT / link.partition("#")[0] for link in relative_links(README)}
        self.assertEqual([], [page.name for page in DOCS if page not in linked])

    def test_every_alert_links_to_a_runbook(self):
        [group] = yaml.safe_load((CHECKOUT / "etc/alerts.yaml").read_text())["groups"]
        for rule in group["rules"]:
            with self.subTest(rule["alert"]):
                link = rule["annotations"]["runbook_url"]
                self.assertRegex(link, r"^docs/runbooks\.md#.")
                self.assertTrue(resolves(link, README), link)
