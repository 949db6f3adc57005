"""Follows links and fills forms by their words, as a reader does, with no browser."""

import re
from html import unescape
from html.parser import HTMLParser


def words(response):
    main = response.text.partition("<main")[2].partition(">")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", "", main)).split())


async def click(client, page, link):
    found = re.search(rf'<a [^>]*href="([^"]*)"[^>]*>{re.escape(link)}</a>', page.text)
    assert found, f"no link says '{link}': {words(page)}"
    return await client.get(page.url.join(unescape(found[1])), follow_redirects=True)


async def press(client, page, button, files=None, **typed):
    """Send the form that has this button, with the values it shows, and with `typed` in the fields of those names."""
    forms = [form for form in _Forms(page.text).forms if button in form["buttons"]]
    assert forms, f"no button says '{button}': {words(page)}"
    form = forms[0]
    assert typed.keys() <= form["names"], f"the form has only {form['names']}"
    fields = form["values"] | form["buttons"][button] | typed
    fields = {name: text for name, text in fields.items() if text is not None}
    return await client.post(page.url.join(form["action"]), data=fields, files=files, follow_redirects=True)


class _Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.forms, self._open = [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append({"action": given.get("action", ""), "names": set(), "values": {}, "buttons": {}})
        if not self.forms:
            return
        form, name = self.forms[-1], given.get("name")
        form["names"].add(name)
        if tag in ("textarea", "button", "select"):
            self._open = tag, given
        elif tag == "option" and ("selected" in given or self._open[1]["name"] not in form["values"]):
            form["values"][self._open[1]["name"]] = given.get("value", "")
        elif tag == "input" and name and (given.get("type") not in ("checkbox", "radio", "file") or "checked" in given):
            form["values"][name] = given.get("value", "")

    def handle_data(self, text):
        tag, given = self._open or (None, {})
        if tag == "textarea":
            self.forms[-1]["values"][given["name"]] = text.removeprefix("\n")
        elif tag == "button":
            self.forms[-1]["buttons"][text] = {given["name"]: given["value"]} if "name" in given else {}

    def handle_endtag(self, tag):
        if tag in ("textarea", "button", "select"):
            self._open = None
