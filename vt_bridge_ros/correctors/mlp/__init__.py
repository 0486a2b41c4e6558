"""The small ReLU network that several methods use: trained with torch, and run with numpy."""
