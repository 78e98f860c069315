"""What any part of the program needs: errors, findings, wording, checks of parameters, and writing files."""
