"""An ensemble's members as plain arrays, which predict under any release of scikit-learn."""
