"""How early `analyze` names a wearing joint, and how often it names one on a healthy robot."""
