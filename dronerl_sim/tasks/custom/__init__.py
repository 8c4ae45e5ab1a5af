"""The navigator's task for a policy of the user's own, flown through the whole onboard stack."""
