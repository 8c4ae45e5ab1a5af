"""The supervisor: who may fly, whether the inputs can be trusted, and where the aircraft may go."""
