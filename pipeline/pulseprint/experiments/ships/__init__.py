"""The fusion paper's simulation: one ship, a radar and an ESM sensor."""
