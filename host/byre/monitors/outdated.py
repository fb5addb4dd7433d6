"""What to say of a node whose firmware this host no longer understands."""

REASON = (
    "It runs firmware from an earlier byre, which this one cannot hear, so no other alarm can "
    "come from it. Plug it in and run `byre flash`; the data that it holds is kept."
)
