"""What every other package uses: errors, wording, progress, specs, strict TOML, atomic files and names."""
