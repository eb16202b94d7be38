"""The models that give held-out scores, and the students that learn a posterior."""
