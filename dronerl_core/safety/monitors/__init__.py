"""Each monitor watches some inputs and names the events that they show. None of them acts."""
