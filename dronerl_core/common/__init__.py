"""What every other part of the core uses: messages between stages, rotations, errors and compilation."""
