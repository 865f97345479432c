from workbench.lessons.site.pages import home_page
from workbench.lessons.site.server import warm_up_in_background

warm_up_in_background()
home_page().servable()
