"""The project's speed and memory targets, measured beside their peers. See docs/performance.md."""
