"""The checks behind `dronerl doctor`. Only `listening` joins the graph; the rest are functions of what it heard."""
