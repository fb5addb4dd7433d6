"""What the links meet: a conversation for each connection."""

from byre.ingest.conversation import NodeConversation
from byre.ingest.reception import Reception
from byre.links.conversation import Conversation, NextVisit


class Ingest(Reception):
    def open(self, link: str, next_visit: NextVisit | None = None) -> Conversation:
        return NodeConversation(self, link, next_visit)
