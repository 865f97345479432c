from workbench.lessons.site.pages import lesson_page

lesson_page("estimators").servable()
