"""The loop, delegation, limits and approvals. It emits events, and knows nothing of HTML."""
