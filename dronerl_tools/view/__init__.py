"""The flight as a page in a browser: live, with controls, or recorded, with a time slider."""
