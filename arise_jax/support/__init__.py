"""What any part of the program needs: messages, findings, stored parts, checks of parameters, and writing files."""
