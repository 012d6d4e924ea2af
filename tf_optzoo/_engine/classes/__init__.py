"""The classes that Keras sees. Each derives from the one before it:

Configurable → Base → Optimizer
                    → Composite → Wrapper
"""
