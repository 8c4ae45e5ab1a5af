"""The monocular paper's task: dodge trees sideways at a steady forward speed, by colour alone."""
