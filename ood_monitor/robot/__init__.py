"""What a robot is: its description, the layout that training settles, and field paths."""
