"""A new operator's morning, over ten sessions."""

from support.driving import console
from support.long_night import long_night


async def test_ten_sessions_at_80_by_24(store, tmp_path):
    with long_night(store, tmp_path.resolve() / "src") as agents:
        async with console(store) as operator:
            await operator.sees("7 need you", "mobile-app", "npm publish", "nav-v7", "looping", "stalled", "working")
            assert "Should the JPEG fallback" in operator.cursor
            assert not [name for name, agent in agents.items() if agent.session in operator.text]
            await operator.press("/", *"billing", "enter")
            await operator.is_on("Move invoices")
            await operator.press("enter")
            await operator.sees("e next")
            await operator.press("e")
            await operator.is_on("→ billing/invoice.py")
            await operator.press("2")
            await operator.is_on("VERIFIED")
            await operator.press("G")
            await operator.sees("Half a cent must round to even")

            await operator.press("escape", "/", *"auth", "enter")
            await operator.is_on("Rotate the signing keys")
            await operator.press("enter")
            await operator.sees("stopped early", "Ended with 2 plan items open")

            await operator.press("escape", "/", *"退款", "enter")
            await operator.is_on("把退款流程")
            await operator.press("enter")
            for size in ((80, 24), (160, 48), (40, 12)):
                await operator.pilot.resize_terminal(*size)
                for view in "1234":
                    await operator.press(view)
                    await operator.rests()
                    assert {strip.cell_length for strip in operator.strips} == {size[0]}
                    assert view not in "13" or size[0] < 80 or "reconciliation_handler.py" in operator.text
                    assert "Internal error" not in operator.text
