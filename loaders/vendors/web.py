"""A file at any web address, such as a list of an index's members."""

from pit.loaders.vendors.client import Client
from pit.loaders.vendors.replies import Refusal, Reply
from pit.loaders.vendors.wire import Request, Wire


class Web(Client):
    name = "web"
    usual_rate = 2

    def _connect(self) -> Wire:
        return Wire(self.secrets.filled_in(self.settings.url or ""), "The origin", self.settings, self.secrets)

    def download(self) -> Reply:
        return self.ask(Request())

    def judge(self, reply: Reply) -> Refusal | None:
        return None if reply.status == 200 else super().judge(reply)
