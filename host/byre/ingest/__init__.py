"""From a node's frames to stored records, and the acknowledgement back."""
