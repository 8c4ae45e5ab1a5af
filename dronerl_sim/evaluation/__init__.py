"""Scored flights through the onboard code, singly and by the thousand."""
