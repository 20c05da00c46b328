"""What an agent imagines, measured against what the emulator then does."""
