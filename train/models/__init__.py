"""The networks that training needs beside the policy, their inputs and their optimiser."""
