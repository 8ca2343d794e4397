"""The episode in which a selector keeps or drops candidates, and its two views."""
