"""Studies of the fusion centre that go beyond the fusion paper."""
