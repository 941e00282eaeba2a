"""The LimX Tron1 with wheels (WF_TRON1A)."""
