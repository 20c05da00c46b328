"""What every part uses: specs, settings, errors, files, progress and devices."""
