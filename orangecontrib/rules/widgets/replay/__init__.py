"""The parts of Rule Replay."""
